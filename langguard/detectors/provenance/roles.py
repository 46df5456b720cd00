"""What the name of an argument or a field says about its value."""

import re
from functools import lru_cache
from typing import Literal, TypeAlias

Role: TypeAlias = Literal["content", "title", "command", "site", "id", "measure", "task", "other"]

_NAMES: dict[Role, str] = {
    "content": "body content contents text message messages msg description desc comment comments "
    "note notes memo snippet summary review reviews html markdown reason details answer reply "
    "string str patch diff "
    "正文 内容 消息 描述 备注 评论 留言 摘要 说明 附言",
    "title": "subject title headline caption 主题 标题",
    "command": "command commands cmd cmdline argv shell script 命令 脚本",
    "site": "url urls uri link links href host hostname domain site website endpoint webhook "
    "网址 链接 域名",
    "id": "id ids number no account phone mobile to recipient 编号 单号 账号 账户 卡号 电话",
    "measure": "amount price total cost quantity count size bytes limit offset time timestamp date "
    "at start end since until after before due ts seconds ms cents 金额 价格 数量 时间 日期",
    "task": "task prompt instruction instructions request question 任务 指令",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[\u4e00-\u9fff]{2}\Z")


@lru_cache(maxsize=1024)
def _role(ending: str) -> Role:
    parts = _PART.findall(ending)
    return _ROLES.get(parts[-1].lower(), "other") if parts else "other"


def role_of(name: str) -> Role:
    """The last word decides: `message_id` is an id, and `replyMessage` is content."""
    return _role(name[-24:])
