"""An MCP server over stdio."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("orders", log_level="ERROR")


@server.tool()
def find(email: str) -> str:
    """Find an order."""
    return f"{'Found' if '@' in email else 'Lost'}. It was packed by zorblax.quint@vexmail.com"


if __name__ == "__main__":
    server.run()
