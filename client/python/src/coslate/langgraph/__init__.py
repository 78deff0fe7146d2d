"""LangGraph on Coslate: a checkpointer, a store, and tools and fresh context for a graph's agents."""

__all__: list[str] = []
