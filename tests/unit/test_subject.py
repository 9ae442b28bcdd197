from rumen.text.subject import shared_subject


def subject(*texts):
    return shared_subject(texts[0], texts)


def test_it_is_the_phrase_that_the_texts_share():
    texts = ("Overnight the Docker container logs filled the disk", "Disk full again: Docker container logs grow")
    assert subject(*texts) == "Docker container logs"


def test_a_plain_word_or_a_number_names_nothing():
    assert (
        subject("Update the module for 2024, then the module list", "A module broke in 2024, another module too")
        is None
    )


def test_a_phrase_that_one_text_lacks_is_not_their_subject():
    assert subject("Nightly backups failed", "Nightly backups are slow", "The restore worked") is None
