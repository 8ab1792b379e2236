"""Reading what agents and tools say: sentences, speech acts, and how a tool call turned out."""
