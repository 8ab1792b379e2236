"""A lead that asks a researcher, in LangGraph. It knows nothing of agenttrace."""

import asyncio
import warnings

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent

warnings.simplefilter("ignore")
model = ChatOpenAI(model="gpt-5-mini", reasoning_effort="low", max_tokens=2048, stream_usage=True)


@tool
def timetable(train: str) -> str:
    """Look up a train."""
    return f"{train} leaves at 16:45."


researcher = create_react_agent(model, [timetable], prompt="You are the researcher.", name="researcher")


@tool
def ask_researcher(input: str) -> str:
    """Ask the researcher."""
    return researcher.invoke({"messages": [("user", input)]})["messages"][-1].content


lead = create_react_agent(model, [ask_researcher], prompt="You are the lead.", name="lead")
question = {"messages": [("user", "When does IC 7 leave?")]}


async def streamed():
    async for _ in lead.astream(question, stream_mode="messages"):
        pass
    await model.ainvoke("A call outside any graph.")


print(lead.invoke(question)["messages"][-1].content)
asyncio.run(streamed())
list(model.stream("A call outside any graph."))
