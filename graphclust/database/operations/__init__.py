"""In: a state and what the user asks for. Out: the next state. No Cypher and no file is involved."""
