"""Word lists: what carries no fact, what carries little, and what means the same."""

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

GENERAL_WORDS = """
ability able access accurate achieve act action activity actual add addition additional address
adequate advantage advice advisable advise affect aim allow alone alternative amount anticipate
appear apply approach appropriate area aspect assist assistance associate attempt attribute author
available aware basic became begin believe benefit best better big bring call capable care careful
carry case category cause certain challenge change characteristic characterize choice choose
circumstance claim clear combination combine come common compare complete complex component
comprehensive comprise concern condition conduct confirm consider consist consult contain continue
contrast contribute convenient correct cover create critical crucial current customer deal decide
decision define definition definitive demonstrate depend design desire despite determine develop
difference different difficult direct distinct distinction early easy effect effective effort
element emerge emphasis emphasize employ enable encompass encourage end engage enhance enjoy ensure
entire essential establish evaluate event exact excellent exist expect experience explore express
extent extra face facilitate fact factor far feature feel few final find finding focus form found
frequent full fully function gain general give go goal good great group guide guideline handle
happen help helpful high hold idea ideal identify illustrate immediate impact implement importance
important improve incident include incorporate individual influence inform initial instance
instruction intend introduce involve issue item keep key kind know known large last latest lead
least leave less level likely limit list little local locate location long look made main maintain
major make manage manner matter may mean measure meet method mind minor mix move multiple name
nature necessary need never new normal number numerous obtain occur offer official ongoing
opportunity option order original outcome overview part particular people perform period person
personal place plan play point popular possible potential practice prefer prepare presence present
previous primary prior procedure proceed process produce promote proper propose prove purpose pursue
put quality range reach ready real reason receive recent recognize recommend reflect regular relate
relevant remain remark remember represent require resolve respond response result reveal review
right role see seek seem serve set share show shown significant similar simple situation soon spark
specific start strategy stress strong successful suffer suitable support take technique tell term
thing think thorough time tip today total true try turn type typical undergo understand unique use
useful user utilize valuable value variety vary view vital want way whole wide widely work worth
"""

# A word is supported by any other of its group.
SYNONYMS = """
buy bought purchase acquire, sell sold sale, die died dead death dying kill fatal,
cost price fee charge pay paid payment, refund reimburse repay,
increase rise rose risen raise grow grew grown growth boost climb,
decrease reduce reduction fall fell fallen drop decline lower cut lessen,
begin began begun start launch commence, end finish stop cease halt conclude,
found founded establish create, build built construct, big large huge massive, small little tiny,
fast quick rapid swift speed, doctor physician, medicine medication drug,
illness disease sick ill disorder, child children kid, man men male, woman women female,
car vehicle automobile, plane aircraft airplane jet flight fly flew,
ship shipping deliver delivery send sent, home house residence, company firm business corporation,
employee staff worker, job employment occupation career, ceo chief executive,
police officer cop authorities, arrest detain custody apprehend, injure injury hurt wound harm,
shoot shot gunfire, win won victory beat defeat, lose lost loss, write wrote written author,
speak spoke spoken speech talk, tell told, take took taken, give gave given, see saw seen,
go went gone, come came, run ran, hold held, keep kept store storage, leave left depart,
lead led leader head, meet met, eat ate eaten consume consumption, drink drank beverage,
choose chose chosen select pick, think thought, teach taught, catch caught, fight fought,
seek sought, steal stole stolen theft, break broke broken, freeze froze frozen, drive drove driven,
flee fled escape, throw threw thrown discard, spend spent, feel felt, bring brought, born birth,
marry married marriage wed wife husband spouse, movie film, photo photograph picture image,
error mistake fault, fix repair, remove delete eliminate, prevent avoid, allow permit,
ban prohibit forbid forbidden, require need must mandatory, check verify inspect examine,
change modify alter adjust, mix combine stir blend, click tap press, year annual yearly, day daily,
maximum max limit, minimum min least, near nearby close, cheap inexpensive affordable,
delicious tasty, rating rated star, usa america american united states,
uk britain british united kingdom, china chinese, france french, january jan, february feb,
march mar, april apr, june jun, july jul, august aug, september sep sept, october oct,
november nov, december dec, monday mon, tuesday tue tues, wednesday wed, thursday thu thurs,
friday fri, weekend saturday sunday, weekday monday friday, lawyer attorney counsel defender,
prison jail imprison incarcerate, crime criminal offense offence, investigate inquiry probe,
accuse allege charge, admit acknowledge concede confess, warn caution alert,
criticize criticise condemn denounce, oppose opposition object, attack assault,
crash collision collide accident, fire blaze flame, rescue save, find found discover,
hide hid hidden conceal, resign quit, close shut closure, announce declare unveil,
scientist researcher expert, study research, resident citizen inhabitant, country nation national,
army military soldier troop, ship vessel boat, factory plant, shop store retailer,
restaurant eatery establishment diner, customer client patron consumer shopper reviewer,
food dish meal cuisine menu, atmosphere ambience ambiance vibe, praise love compliment,
complain disappoint, takeout takeaway, order package parcel, money fund cash financial finance,
salary wage income earn pay, revenue sales, expensive pricey costly, stock share,
goal aim objective target, problem issue trouble, risk danger hazard threat,
pain ache sore discomfort, tired fatigue exhaust, serious severe, treat therapy remedy cure,
relieve alleviate ease soothe, control regulate manage, protect safeguard shield,
private privacy confidential, exercise workout, heat hot warm temperature, cold cool chill,
fridge refrigerator refrigerate, wash rinse clean, cut slice chop trim, attach connect link,
replace substitute swap, pest insect bug, leaf leaves foliage, tooth teeth dental, foot feet,
old elderly aged, strong strength, long length, high height, deep depth, arrive arrival delivery,
half halve, color colour, center centre, australia australian, canada canadian, germany german,
italy italian, spain spanish, russia russian, europe european eu, mexico mexican, india indian,
japan japanese, ireland irish, england english, alabama al, alaska ak, arizona az, california ca,
colorado co, connecticut ct, florida fl, georgia ga, illinois il, louisiana la, massachusetts ma,
michigan mi, minnesota mn, missouri mo, nevada nv, jersey nj, york ny nyc, ohio oh,
pennsylvania pa, tennessee tn, texas tx, virginia va, washington wa dc, street st, avenue ave,
road rd, boulevard blvd, 增长 增加 上升 上涨 提高 提升, 下降 减少 下跌 降低 下滑, 购买 选购,
费用 价格 收费, 收入 营收, 员工 职工, 允许 准许, 批准 同意, 禁止 不得, 删除 清除 清空,
修建 建造 建设, 成立 创立 创办, 开始 启动, 计划 打算, 导致 造成 引起, 医生 大夫, 顾客 客户 用户,
商品 产品, 保修 质保, 签收 收货, 作废 失效, 承担 负责, 修改 更改, 点击 单击, 手机 电话,
"""

# The two sides of a line contradict each other.
OPPOSITES = """
increase rise rose raise grow grew | decrease reduce fall fell drop decline
higher highest | lower lowest
larger bigger largest biggest | smaller smallest
longer longest | shorter shortest
faster fastest | slower slowest
maximum | minimum
enable | disable
allow permit | ban prohibit forbid forbidden
accept approve | reject deny refuse
win won | lose lost
succeed success | fail failure
required mandatory | optional
legal | illegal
safe | unsafe dangerous
possible | impossible
available | unavailable
positive | negative
profit | loss
buy bought | sell sold
import | export
north | south
east | west
增长 增加 上升 上涨 提高 | 下降 减少 下跌 降低 下滑
最高 最多 最大 | 最低 最少 最小
允许 | 禁止
开启 启用 | 关闭 禁用
成功 | 失败
盈利 | 亏损
免费 | 收费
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
