"""The usual names of columns and keys, as `plain_name` spells them, the likeliest first."""

from indexer.tables import plain_name


def _names(words: str) -> tuple[str, ...]:
    return tuple(map(plain_name, words.split()))


POST = _names(
    "post posts post_text post_content query queries question questions weibo prompt q patterns "
    "帖子 帖子内容 问题 問題 提问 問 问 问句 标准问题 微博 微博内容 微博正文 博文"
)
COMMENT = _names(
    "comment comments comment_text comment_content cmnt response responses reply replies answer answers resp a chosen "
    "positive_responses output completion 评论 評論 评论内容 回复 回覆 回復 回复内容 回答 答案 标准答案 答 答句 下文"
)
# These serve only where no name above does.
CONTEXT = _names("context input inputs 上文 原文")
TARGET = _names("target targets tgt")
TEXT = _names("text content utterance value message body 内容 內容 文本 正文 消息 消息内容")
# These mean a post only beside their partner: alone, a `source` is a phone and a `user` is a name.
PARTNERS = tuple(
    map(_names, ("source target", "src tgt", "user assistant", "user bot", "human assistant", "human bot"))
)
PLURAL_POST = _names("posts queries questions patterns")
PLURAL_COMMENT = _names("comments responses replies answers positive_responses")

POST_ID = _names("post_id query_id question_id weibo_id qid 帖子id 帖子编号 问题id 问题编号 微博id")
COMMENT_ID = _names("comment_id cmnt_id response_id reply_id answer_id cid 评论id 评论编号 回复id 回复编号 回答id")
ID = _names("id topic_id topic 编号 編號 序号")
LABEL = _names("label 标签 標籤")

TURNS = _names("dialogue dialog turns conversation conversations messages utterances 对话 對話")
ROLE = _names("role from")
SPEAKER = ROLE + _names("speaker speaker_idx speaker_id sender character 说话人 发言人 发送者 发送人 角色")
AUTHOR = _names("user user_id user_name author name nickname 用户 用户名 昵称 作者 姓名")
DIALOGUE_ID = _names(
    "dialogue_id dialog_id conversation_id conv_id session_id chat_id thread_id ticket_id case_id session "
    "对话id 对话编号 会话id 会话编号 工单号 工单id"
)
TURN_NUMBER = _names("utterance_idx utterance_id turn turn_id turn_idx turn_index turn_number 轮次")


def is_sentence(cell: str) -> bool:
    """Such as "Question?", which is a turn though `plain_name` makes a column's name of it."""
    return cell.endswith(tuple("?!.？！。"))


# A first row that holds one of these is a header, though it may name no post or comment.
ANY = frozenset(
    name
    for names in (POST, COMMENT, CONTEXT, TARGET, TEXT, POST_ID, COMMENT_ID, ID, LABEL, SPEAKER, AUTHOR, DIALOGUE_ID)
    for name in names
    if len(name) > 1
) | frozenset(_names("title subject date time timestamp category source likes 标题 主题 留言 日期 时间 分类 类别 来源"))
