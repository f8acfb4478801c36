import sys

from gresbench.cli import main

sys.exit(main())
