"""The one exception meant for the user."""


class UserError(Exception):
    """One sentence that names the cause. Operators report it; the command line prints it."""
