"""`python -m motion2motion.cli`"""

from . import main

main()
