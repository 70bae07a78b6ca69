import pytest

from indexer.readers import read_dialogues
from indexer.readers.segmented import unsegment


@pytest.mark.parametrize(
    ("segmented", "written"),
    [
        ("今天 天气 不错 ， 去 New York 吧 ! !", "今天天气不错，去New York吧!!"),
        ("[ 哈哈 ] http : / / t . cn / abc", "[哈哈]http://t.cn/abc"),
        ("好 的   明天 见", "好的 明天见"),
        ("@某人 快 来 看", "@某人 快来看"),
        ("回复 @ 小 明 : 好 的", "回复@小明:好的"),
        ("他 说 thanks, baby", "他说thanks, baby"),
    ],
)
def test_unsegment(segmented, written):
    assert unsegment(segmented) == written


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("今天 天气 不错\t是 啊\n", [["今天天气不错", "是啊"]]),
        ("我 想 买 i P a d 了\t等 到 2 0 2 0 年 再 说\n", [["我想买iPad了", "等到2020年再说"]]),
        ("今天天气真不错 出去走走吧\t好的 马上就出发\n", None),
        ("今天 天气 不错\t那就一起出去走走吧\n周末去爬黄山\t好啊 好啊\n", None),
        ("How are you ?\tFine , thanks .\n", None),
    ],
)
def test_only_a_file_that_is_segmented_throughout_loses_its_spaces(tmp_path, text, expected):
    (tmp_path / "f").write_text(text, encoding="utf-8")
    assert list(read_dialogues(tmp_path / "f")) == (expected or [line.split("\t") for line in text.splitlines()])
