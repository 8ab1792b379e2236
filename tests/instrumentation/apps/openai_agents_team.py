"""A lead that asks a researcher, in OpenAI Agents. It knows nothing of agenttrace."""

import asyncio

from agents import Agent, ModelSettings, Runner, function_tool, set_default_openai_api, set_trace_processors

set_trace_processors([])  # The default one uploads to OpenAI.
settings = {
    "model": "gpt-5-mini",
    "model_settings": ModelSettings(reasoning={"effort": "low"}, max_tokens=2048, include_usage=True),
}


@function_tool
def timetable(train: str) -> str:
    """Look up a train."""
    return f"{train} leaves at 16:45."


researcher = Agent("researcher", instructions="You are the researcher.", tools=[timetable], **settings)
ask = researcher.as_tool("ask_researcher", "Ask the researcher.")
lead = Agent("lead", instructions="You are the lead.", tools=[ask], **settings)


async def main():
    print((await Runner.run(lead, "When does IC 7 leave?")).final_output)
    set_default_openai_api("chat_completions")
    async for _ in Runner.run_streamed(lead, "When does IC 7 leave?").stream_events():
        pass


asyncio.run(main())
