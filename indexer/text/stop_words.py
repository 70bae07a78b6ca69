"""The default stop words."""

# Function words only. The common English lists drop words such as "home", "work" and "good", which carry a chat.
_ENGLISH = """
a about after all also am an and any are aren as at be because been before being both but by can could couldn d did
didn do does doesn doing don each for from had hadn has hasn have haven having he her here hers herself him himself
his how i if in into is isn it its itself just ll m me my myself no nor not of off on once only or other our ours
ourselves out over own re s she should shouldn so some such t than that the their theirs them themselves then there
these they this those through to too under until up us ve very was wasn we were weren what when where which while who
whom why will with would wouldn you your yours yourself yourselves
"""


def default_stop_words(language: str) -> frozenset[str]:
    if language == "en":
        return frozenset(_ENGLISH.split())
    import stopwordsiso

    return frozenset(word for word in stopwordsiso.stopwords("zh") if word.isalpha())
