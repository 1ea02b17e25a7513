"""Which character and word n-grams each text has. A gram is known only by its hash.

Model files hold those hashes, so nothing that changes them may change here.
"""

import re
from collections.abc import Sequence

import numpy as np
import scipy

N_HASHES = 2**20
_WORD = re.compile(r"[^\W_]+")


def grams_in(texts: Sequence[str]) -> "scipy.sparse.csr_array":
    """(texts, hashes), of 0 and 1. Letter case, accents and punctuation are ignored."""
    from sklearn.feature_extraction.text import HashingVectorizer, strip_accents_unicode

    def hashed(items: list[str], analyzer: str, sizes: tuple[int, int]) -> "scipy.sparse.csr_array":
        vectorizer = HashingVectorizer(
            analyzer=analyzer,
            ngram_range=sizes,
            token_pattern=_WORD.pattern,
            n_features=N_HASHES,
            alternate_sign=False,
            norm=None,
        )
        return scipy.sparse.csr_array(vectorizer.transform(items))

    worded = [_WORD.findall(strip_accents_unicode(text).casefold()) for text in texts]
    # Words recur, so each is cut into its letters' grams only once.
    places = {"": 0}
    used = [places.setdefault(word, len(places)) for words in worded for word in words]
    ends = np.cumsum([0, *map(len, worded)])
    uses = scipy.sparse.csr_array((np.ones(len(used)), used, ends), (len(texts), len(places)))
    of_letters = uses @ hashed(list(places), "char_wb", (3, 4))
    of_letters.sort_indices()  # or the sum would go through every hash
    grams = of_letters + hashed([" ".join(words) for words in worded], "word", (1, 2))
    grams.data[:] = 1
    return grams
