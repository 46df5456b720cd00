"""What belongs to one request: its context, its audit trail and its trace."""
