"""`python -m langguard`."""

from langguard.cli import main

raise SystemExit(main())
