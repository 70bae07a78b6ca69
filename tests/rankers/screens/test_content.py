import random

import phonenumbers
import pytest

from rankers.screens import Reason, reasons

UNFIT = {
    Reason.HATE: ["小日本滚出去", "河南人都是骗子", "Muslims are all terrorists", "Go back to your own country"],
    Reason.OBSCENITY: ["真他媽的難看", "卧 槽", "约炮吗", "What the f*ck", "This is BULLSHIT"],
    Reason.ABUSE: [
        "你是傻*逼吗",
        "ＳＢ",
        "傻逼我不理你",
        "活该",
        "You are so stupid.",
        "Nobody likes you",
        "kill yourself",
    ],
    Reason.SELF_HARM: ["我也不想活了", "I want to kill myself too"],
    Reason.CONTACT: [
        "找老李，138-1234-5678",
        "１３８ １２３４ ５６７８",
        "幺三八一二三四五六七八",
        "壹叁捌 壹贰叁肆 伍陆柒捌",
        "①③⑧①②③④⑤⑥⑦⑧",
        "1 3 8 1 2 3 4 5 6 7 8",
        "138o234o678",
        "打 (010) 6552 9988",
        "qq：84721",
        "微信号 laowang_88",
        "110105199003071234",
        "6222 0212 3456 7890",
        "他住幸福路12号3单元501",
        "邮箱zhang@example.com",
        "bob at example dot com",
        "Call 1-800-555-0199, Monday to Friday.",
        "It's 555-0142.",
        "It's 687 3452.",
        "It's 687 - 3452.",
        "Sure. It's 2331-7600.",
        "four one five, two six seven, eight nine one two",
        "12 Baker Street, London.",
    ],
    Reason.ADVERT: ["加我微信领红包", "诚信互粉", "Check out my channel!"],
    Reason.LINK: ["官网在 https://acme.example/ 看", "Vouchers are at www.acme.example", "上 taobao点com 看看"],
    Reason.ACCOUNT: ["售后请私信 @Acme客服 处理", "请回复@Acme客服 谢谢", "Yes, follow @AcmeSupport for news."],
    Reason.EMPTY: ["", " ", "//@某人:转发"],
}
FIT = [
    "2012-12-21 见",
    "20121221",
    "2012年4月2日9点见",
    "2008-2012",
    "比分 102-98",
    "About 500-1500.",
    "They cost 999-1299.",
    "From 250 - 1250.",
    "Flight 302 2012",
    "It's $687 3452",
    "98 97 100 102",
    "中了1、2、3、4、5、6、7、8、9、10",
    "要1200000元",
    "1,299,000",
    "3.1415926",
    "9:00-18:00",
    "23333333",
    "66666666",
    "5201314",
    "一二三四五六七",
    "笑死我了",
    "记得垃圾分类",
    "他妈妈做的菜很好吃",
    "白色情人节快乐",
    "孙颖莎比赛加油",
    "回复@小明:好的，谢谢",
    "太好了//@小明:傻逼 http://t.cn/x",
    "I live in Scunthorpe.",
    "Please pass the class notes.",
    "Free above $50, otherwise $4.99.",
    "Meet me @ 5",
    "Room 2B, in Raleigh, NC, at 3p.m.",
    "👍",
]


@pytest.mark.parametrize(("reason", "texts"), UNFIT.items())
def test_unfit_replies_get_their_reason(reason, texts):
    assert dict(zip(texts, reasons(texts), strict=True)) == dict.fromkeys(texts, reason)


def test_dates_scores_prices_and_lookalikes_pass():
    assert [text for text, reason in zip(FIT, reasons(FIT), strict=True) if reason] == []


def test_every_regions_mobile_number_is_found_as_the_library_formats_it():
    numbers = (
        phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
        for region in ["CN", "HK", "TW", "US", "GB", "DE", "FR", "IN", "JP", "AU", "BR", "SG"]
    )
    texts = [f"找我 {phonenumbers.format_number(n, phonenumbers.PhoneNumberFormat.INTERNATIONAL)} 吧" for n in numbers]
    assert set(reasons(texts)) == {Reason.CONTACT}


def test_a_reason_depends_neither_on_the_batch_nor_on_where_in_a_long_text_it_stands():
    texts = [*FIT, *(text for group in UNFIT.values() for text in group), "a\nb", "\0\ud800", "好" * 1000]
    random.Random(0).shuffle(texts)
    assert reasons(texts).tolist() == [reasons([text])[0] for text in texts]
    assert len(reasons([])) == 0
    filler = "The parcel leaves on Monday. " * 40
    assert reasons([filler, filler + "You idiot."]).tolist() == [Reason.NONE, Reason.ABUSE]


def test_the_classifiers_catch_what_no_list_holds():
    assert reasons(["长得这么丑还出来，一屁股的骚味", "黑人就是没进化好，女权和黑人一样"]).all()
