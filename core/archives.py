"""NumPy's files, which are zip archives of arrays."""

import lzma
import tokenize
import zipfile
import zlib

# What reading a damaged one can raise. A flipped bit may ask for a password or another compression (RuntimeError).
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    tokenize.TokenError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)
