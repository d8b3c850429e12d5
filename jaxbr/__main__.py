import sys

from jaxbr.cli import main

sys.exit(main())
