"""Word lists: what carries no fact, what names the same thing, and what contradicts."""

FUNCTION_WORDS = """
a about above accordingly across actually additionally after afterwards again against all almost
along alongside pm th already also alternatively although always am amid among an and another any
anyone anything are aren around as at away back basically be because become been before behind being
below besides between beyond both briefly but by can cannot certainly consequently could couldn
currently despite did didn do does doesn doing don done down due during each eg either else
especially essentially etc even eventually ever every everyone everything finally firstly for from
further furthermore generally get got had hadn has hasn have haven having he hence her here hers
herself him himself his how however ie if in including indeed instead into is isn it its itself just
lastly later let like likewise ll many maybe me meanwhile might mine more moreover most much must my
namely neither nevertheless next no none nonetheless nor not notably now of off often ok okay on
once one only onto or other others otherwise our ours out over overall own particularly per perhaps
please plus quite rather re really regarding regardless respectively same secondly several shall she
should shouldn similarly simply since so some someone something sometimes specifically still
subsequently such sure than that the their theirs them themselves then there thereby therefore these
they thirdly this those though through throughout thus to together too toward towards typically
ultimately under unfortunately unless unlike until up upon us usually various ve versus very via vs
was wasn we well were weren what whatever when whenever where whereas whether which while who whom
whose why will with within without won would wouldn yes yet you your yours yourself

according answer article based cite conclusion context describe detail discuss document example
excerpt explain follow given highlight indicate information mention note outline paragraph passage
provide question refer reference report said say section source state step suggest summarize
summarise summary text approximately roughly nearly citing describing indicating outlining providing
stating summarizing include
"""

# A name is supported by any other of its group.
ALIASES = """
usa america united states, uk britain british united kingdom, china chinese, france french,
canada canadian, italy italian, spain spanish, mexico mexican, ireland irish, england english,
europe eu, ceo chief executive, january jan, february feb, march mar, april apr, june jun, july jul,
august aug, september sep sept, october oct, november nov, december dec, monday mon weekday,
tuesday tue, wednesday wed, thursday thu thurs, friday fri weekday, saturday sat weekend,
sunday sun weekend, alabama al, alaska ak, arizona az, california ca, colorado co, connecticut ct,
florida fl, georgia ga, illinois il, louisiana la, massachusetts ma, michigan mi, minnesota mn,
missouri mo, nevada nv, jersey nj, york ny nyc, ohio oh, pennsylvania pa, tennessee tn, texas tx,
virginia va, washington wa dc, street st, avenue ave, road rd, boulevard blvd
"""

# The two sides of a group contradict each other.
OPPOSITES = """
increase rise rose raise grow grew | decrease reduce fall fell drop decline,
high higher highest | low lower lowest,
large larger largest big bigger biggest | small smaller smallest,
long longer longest | short shorter shortest, fast faster fastest | slow slower slowest,
maximum | minimum, enable | disable, allow permit | ban prohibit forbid forbidden,
accept approve | reject deny refuse, win won | lose lost, succeed success | fail failure,
required mandatory | optional, legal | illegal, safe | unsafe dangerous, possible | impossible,
available | unavailable, positive | negative, profit | loss, buy bought | sell sold,
import | export, internal domestic | external international foreign, north | south, east | west,
增长 增加 上升 上涨 提高 | 下降 减少 下跌 降低 下滑, 最高 最多 最大 | 最低 最少 最小, 允许 | 禁止,
开启 启用 | 关闭 禁用, 成功 | 失败, 盈利 | 亏损, 免费 | 收费
"""

CHINESE_FUNCTION_WORDS = """
根据 依据 按照 提供 文档 文章 资料 材料 段落 上下文 信息 内容 上述 以上 以下 如下 下列 提到 提及
指出 显示 表明 表示 说明 介绍 报道 回答 答案 问题 总结 总之 综上所述 总的来说 总体 简而言之 首先
其次 然后 接着 最后 此外 另外 同时 因此 所以 因为 由于 但是 不过 然而 虽然 尽管 如果 那么 而且 并且
以及 或者 还是 例如 比如 包括 其中 具体 来说 而言 方面 可以 能够 可能 需要 应该 应当 建议 注意 进行
通过 使用 采用 对于 关于 相关 主要 重要 一般 通常 目前 已经 仍然 非常 比较 大约 左右 这些 那些 这样
一些 一个 一种 一下 我们 你们 他们 它们 自己 情况 方式 方法 步骤 时候 之后 之前 以后 为了 从而 确保
帮助 实现 具有 属于 成为 作为 达到 分别 没有 不能 无法 即可 只要 只有 必须 其他 任何 所有 各种 多种
的 了 是 在 和 与 及 或 也 都 就 还 而 但 并 且 把 被 对 从 向 于 以 为 由 将 会 能 可 要 有 这 那
该 此 其 之 我 你 您 他 她 它 们 个 等 着 过 得 吗 呢 吧 啊 请 很 更 再 又 则 即 如 若 时 中 里 后
到 给 让 不 没 未 约 需 应 已 均 每 各 所 内 才 只 仅 先 来 去 第
"""

# Chinese has no capitals to tell a name by.
CHINESE_PLACES = """
北京 上海 天津 重庆 广州 深圳 杭州 南京 武汉 成都 西安 苏州 长沙 郑州 青岛 厦门 合肥 沈阳 昆明 香港
澳门 台湾 广东 广西 江苏 浙江 山东 山西 河南 河北 湖南 湖北 四川 福建 安徽 江西 陕西 辽宁 吉林 云南
贵州 甘肃 青海 海南 新疆 西藏 宁夏 黑龙江 内蒙古 美国 英国 法国 德国 日本 韩国 印度 泰国 越南 巴西
俄罗斯 加拿大 意大利 西班牙 新加坡 澳大利亚 欧洲 非洲 纽约 伦敦 巴黎 东京
"""
