"""The model of the manual's deep agent."""

import scripted_langgraph
from scripted_langgraph import call


def Model():
    read = call("read_file", file_path="/plan.md")
    write = call("write_file", file_path="/plan.md", content="Ship on Monday.\n")
    return scripted_langgraph.Model(scripts={"": [read, write]})
