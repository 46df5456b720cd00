"""Word lists, written for this project from general knowledge."""

from importlib.resources import files


def _words(name: str) -> frozenset[str]:
    return frozenset(files(__package__).joinpath("words", f"{name}.txt").read_text("utf-8").split())


GIVEN_NAMES = _words("given_names")
AMBIGUOUS_NAMES = _words("ambiguous_names")
"""Given names that are also ordinary words."""
PARTICLES = _words("particles")
"""Words that stay in lower case inside a name, such as `van`."""
FUNCTION_WORDS = _words("function_words")
"""Words that end a name or an address, even with a capital."""
THING_WORDS = _words("thing_words")
"""A name with one of these in it is not a person's."""
PRODUCT_NAMES = _words("product_names")
PLACES = frozenset(place.replace("_", " ") for place in _words("places"))
"""Countries, provinces and large cities."""
NOT_CHINESE_NAMES = _words("not_chinese_names")
"""Words and parts of phrases that look like a surname and a given name."""

COMMON_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖萧田董潘袁蔡蒋余于杜叶程魏"
    "苏吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付傅方邹熊白孟秦邱侯江尹薛闫阎段雷龙黎史陶贺毛郝顾龚"
    "邵万覃武钱戴严莫孔汤張劉陳楊黃趙吳孫馬羅鄭謝許韓鄧馮蕭蔣葉蘇呂盧鍾"
)
SURNAMES = COMMON_SURNAMES + (
    "向常温康施文牛樊葛邢安齐易乔伍庞颜倪庄聂章鲁岳翟殷詹申欧耿关兰焦俞左柳甘祝包宁尚符舒阮柯纪梅"
    "童凌毕单季裴霍涂成苗谷盛曲翁冉骆蓝路游辛靳管柴蒙鲍华喻祁蒲房滕屈饶解牟艾尤阳时穆农司卓古吉缪"
    "简项连芦麦褚娄窦戚岑景党宫费卜冷晏席卫米柏宗瞿桂全佟应臧闵苟邬边卞姬师仇栾隋商刁沙荣巫寇桑郎"
    "甄丛仲虞敖巩明佘池查麻苑迟邝官封谈匡鞠惠荆乐冀郁胥南班储原栗燕楚鄢劳谌奚皮粟冼蔺楼盘满闻厉伊"
    "仝区郜海阚花权强帅屠豆朴盖练廉禹井祖漆巴丰支卿国狄平计索宣晋相初门云容敬来扈晁芮都普阙浦戈伏"
    "鹿薄邸雍辜羊乌母裘亓修邰赫杭况那宿鲜印逯隆茹诸战慕危玉银亢嵇湛宾戎勾茅利呼居揭尉冶斯元束檀衣"
    "展阴昝智幸奉植衡富尧闭赖洪"
)
DOUBLE_SURNAMES = "欧阳|司马|上官|诸葛|东方|皇甫|尉迟|公孙|慕容|令狐|夏侯|司徒|长孙|宇文|南宫|端木"
GIVEN_CHARACTERS = (
    "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超秀霞平刚桂英华玉萍红玲芬燕彬斌鹏辉兰凤梅琳雪婷慧莉倩颖宇浩"
    "凯健俊帆旭宁龙林欣怡佳嘉琪梓涵轩子墨诗雨桐梦瑶思远志文博天佑晓小大建国春海云峰波亮飞鑫毅然晨"
    "阳昊泽睿哲航铭瑞豪皓辰逸奕宸沐熙霖煜烨坤翔腾锋钢铁山川江河松柏森荣富贵福祥德仁义礼智信忠孝永"
    "庆兴民安康胜利东南冬秋夏光耀宏洪鸿振震卫学成家宝金银珍珠琴琼瑜瑾璐璇珊玮琦玥珂莹晶洁冰露雯霏"
    "虹彩丹青翠碧兰菊莲荷蓉薇蕾萌萱芸芝芷若茜茹菲苗芹花香馨美妍媛婉娇娥娅婕嫣妮姗淑惠贤雅悦爱心月"
    "星晴曦彤紫依伊可乐一亦语书诺柔清润淼源泉渊滨涵沛汉立正世士元长广新向少绍启继承中力威武雄彦恒"
    "诚谦良善友达进凡群锐锦钰钧岩磊楠栋梁杨柳桦枫彪虎骏驰燕鸣羽翼君卿宜容素巧凌灵聪敬景智昌盛茂亚"
    "偉靜麗強軍艷傑濤剛華紅鵬輝蘭鳳穎凱寧龍軒詩夢遠曉國雲飛陽榮貴慶興東寶瑩潔愛"
)
