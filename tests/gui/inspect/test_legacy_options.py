from tests.gui.driver import open_stream, wait_until_idle
from tests.support import make_stream


def test_another_stream_does_not_inherit_the_first_tokenizer(empty_window, sample):
    window = open_stream(empty_window, sample, language="english", tokenizer=1, vlen=30)
    assert window.state.run.name == "nn · language english · tokenizer 1 · vlen 30"
    window.context.show_stream(make_stream(["Les usines ferment dans la région", "L'usine de la région a fermé"]))
    wait_until_idle(window)
    assert window.state.run.name == "nn · vlen 30"
