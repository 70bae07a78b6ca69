"""What a user may say about a corpus, and the usual names of its columns and keys."""

from dataclasses import dataclass

from indexer.tables import Columns
from stc_core.errors import StcError

FORMATS = ("json", "table", "tsv", "csv", "eou")  # tsv and csv have no header; a table has one


def _names(words: str) -> tuple[str, ...]:
    return tuple(words.split())


POST = _names(
    "post posts post_text post_content query queries question questions weibo prompt q context input instruction src "
    "source 帖子 帖子内容 问题 問題 提问 問 问 问句 微博 微博内容 博文 原文 上文"
)
COMMENT = _names(
    "comment comments comment_text comment_content cmnt response responses reply replies answer answers resp a "
    "positive_responses output completion tgt target 评论 評論 评论内容 回复 回覆 回復 回复内容 回答 答案 答 答句 下文"
)
TEXT = _names("text content utterance value message body 内容 內容 文本 正文")
POST_ID = _names("post_id query_id question_id weibo_id qid 帖子id 帖子编号 问题id 问题编号 微博id")
COMMENT_ID = _names("comment_id cmnt_id response_id reply_id answer_id cid 评论id 评论编号 回复id 回复编号 回答id")
ID = _names("id topic_id topic 编号 編號 序号")
TURNS = _names("dialogue dialog turns conversation conversations messages utterances 对话 對話")


@dataclass(frozen=True)
class ReadOptions:
    """None means: tell from the file."""

    encoding: str = "utf-8"
    format: str | None = None
    post_column: str | None = None
    comment_column: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise StcError(f"unknown format {self.format!r}; --format takes {', '.join(FORMATS)}")

    @property
    def columns(self) -> Columns:
        """A `text` beside a `reply` is the post, and beside a `post` it is the comment."""
        post = {"post": (self.post_column,) if self.post_column else POST + TEXT}
        comment = {"comment": (self.comment_column,) if self.comment_column else COMMENT + TEXT}
        texts = comment | post if self.comment_column else post | comment
        return texts | {"post_id": POST_ID, "comment_id": COMMENT_ID}


DEFAULTS = ReadOptions()
NAME_COLUMNS = "name them with --post-column and --comment-column"
