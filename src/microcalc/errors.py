"""The errors a user can act on. Each message gives the cause and, if there is one, the remedy."""


class MicrocalcError(ValueError):
    """A wrong call or an unusable file. The command prints the message and exits with status 2.

    Example:
        try:
            microcalc.detect("scan.dcm", min_score=80)
        except microcalc.MicrocalcError as error:
            print(error)
    """


class Refusal(MicrocalcError):
    """One image cannot be analysed. In a batch it is marked `refused`, and the others go on.

    Example:
        try:
            microcalc.detect("film.png")
        except microcalc.Refusal as refusal:
            print(refusal)  # The file has no pixel size.
    """
