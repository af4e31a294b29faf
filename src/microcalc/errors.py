"""The errors a user can act on. Each message gives the cause and, if there is one, the remedy."""


class MicrocalcError(ValueError):
    """A wrong call or an unusable file. The command prints the message and exits with status 2."""


class Refusal(MicrocalcError):
    """One image cannot be analysed. In a batch it is marked `refused`, and the others go on."""
