import sys

from acpmux_actors.cli import main

sys.exit(main())
