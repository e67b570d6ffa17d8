"""The compression part of `brevilex examples`."""

import io
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from brevilex.compression.chinese import chinese_strokes, kangxi_radicals

# Traditional, then simplified, as OpenCC pairs them. Picked to show a few parts in several characters each.
_REFORMED = (
    "語语 話话 說说 請请 讀读 課课 談谈 記记 認认 識识 詞词 詩诗 許许 論论 評评 試试 訪访 計计 訂订 誰谁 "
    "銀银 銅铜 鐵铁 錢钱 錯错 針针 鐘钟 鏡镜 鋼钢 鈴铃 紅红 紙纸 級级 給给 結结 細细 組组 經经 練练 續续 "
    "門门 問问 間间 聞闻 們们 閃闪 閉闭 開开 關关 鬧闹 馬马 媽妈 嗎吗 碼码 騎骑 貝贝 財财 貨货 貴贵 費费 "
    "買买 賣卖 員员 圓圆 則则 測测 頁页 頂顶 項项 順顺 題题 頭头 顧顾 見见 現现 視视 觀观 親亲 覺觉 學学 "
    "車车 軍军 連连 運运 輪轮 轉转 較较 輕轻 陣阵 庫库 魚鱼 鮮鲜 鳥鸟 鴨鸭 鳴鸣 雞鸡 難难 漢汉 歡欢 權权 "
    "盧卢 顱颅 瀘泸 爐炉 廬庐 蘆芦 驢驴 獨独 燭烛 觸触 濁浊 堅坚 緊紧 賢贤 東东 凍冻 陳陈 時时 對对 樹树"
)
_ALPHABETS = {
    "Latin": "abcdefghijklmnopqrstuvwxyz",
    "Hebrew": "אבגדהוזחטיכלמנסעפצקרשת",
    "Georgian": "აბგდევზთიკლმნოპჟრსტუფქღყშჩცძწჭხჯჰ",
}


def examples() -> dict[str, bytes]:
    simplified, traditional = chinese_strokes(), chinese_strokes("traditional")
    rows, header = list(simplified.items()), ("character", "strokes")
    pairs = [(old, traditional[old], new, simplified[new]) for old, new in map(tuple, _REFORMED.split())]
    programs = [
        f"(beside (repeat (scale {shape} {size}) {count}) (rotate (scale line {size}) {angle}))\n"
        for shape, size, (count, angle) in product(
            ("circle", "square"), (1, 2, 4), ((3, 120), (4, 90), (6, 60))
        )
    ]
    return {
        "strokes.tsv": _table(header, (row for number, row in enumerate(rows) if number % 10)),
        "strokes-held-out.tsv": _table(header, rows[::10]),
        "radicals.tsv": _table(("radical", "strokes"), kangxi_radicals().items()),
        "reform.tsv": _table(
            ("traditional", "traditional_strokes", "simplified", "simplified_strokes"), pairs
        ),
        "programs.txt": "".join(["; Invented drawing programs\n", *programs]).encode(),
        **_letters(),
    }


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> bytes:
    return "".join("\t".join(row) + "\n" for row in (header, *rows)).encode()


def _letters() -> dict[str, bytes]:
    """In DejaVu Sans, which comes with matplotlib."""
    import matplotlib
    from PIL import Image, ImageDraw, ImageFont

    path = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    font, images = ImageFont.truetype(path, 100, layout_engine=ImageFont.Layout.BASIC), {}
    for alphabet, letters in _ALPHABETS.items():
        for letter in letters:
            image = Image.new("1", (160, 160), 1)
            ImageDraw.Draw(image).text((80, 80), letter, 0, font, "mm")
            image.save(stream := io.BytesIO(), "PNG")
            images[f"letters/{alphabet}/{letter}.png"] = stream.getvalue()
    return images
