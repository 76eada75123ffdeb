"""The processor in each product, for those who know their card by the name on its box."""

from __future__ import annotations

__all__ = ["PRODUCTS"]

# Names are in lower case, without spaces. A series is no entry: its members' processors differ.
_NAMES = {
    "sm_50": "gtx750 gtx750ti",
    "sm_52": "m40 m60 gtx950 gtx960 gtx970 gtx980 gtx980ti",
    "sm_53": "jetsonnano jetsontx1",
    "sm_60": "p100",
    "sm_61": "p4 p40 gtx1050 gtx1050ti gtx1060 gtx1070 gtx1070ti gtx1080 gtx1080ti",
    "sm_62": "jetsontx2",
    "sm_70": "v100 titanv",
    "sm_72": "xavier jetsonxavier",
    "sm_75": "t4 gtx1650 gtx1660 gtx1660ti rtx2060 rtx2070 rtx2080 rtx2080ti",
    "sm_80": "a100 a800 a30",
    "sm_86": "a2 a10 a10g a16 a40 a4000 a5000 a6000 rtxa4000 rtxa5000 rtxa6000 rtx3050 rtx3060"
    " rtx3060ti rtx3070 rtx3070ti rtx3080 rtx3080ti rtx3090 rtx3090ti",
    "sm_87": "orin jetsonorin",
    "sm_89": "l4 l20 l40 l40s rtx6000ada rtx4060 rtx4060ti rtx4070 rtx4070ti rtx4080 rtx4090",
    "sm_90": "h20 h100 h200 h800 gh200",
    "sm_100": "b100 b200 gb200",
    "sm_103": "b300 gb300",
    "sm_110": "thor jetsonthor",
    "sm_120": "rtxpro6000 rtx5050 rtx5060 rtx5060ti rtx5070 rtx5070ti rtx5080 rtx5090",
    "sm_121": "gb10 dgxspark",
    "gfx900": "mi25",
    "gfx906": "mi50 mi60 radeonvii",
    "gfx908": "mi100",
    "gfx90a": "mi210 mi250 mi250x",
    "gfx942": "mi300 mi300a mi300x mi325x",
    "gfx950": "mi350x mi355x",
    "gfx1010": "rx5700 rx5700xt",
    "gfx1011": "v520",
    "gfx1012": "rx5500 rx5500xt w5500",
    "gfx1030": "rx6800 rx6800xt rx6900xt rx6950xt w6800 v620",
    "gfx1031": "rx6700 rx6700xt rx6750xt",
    "gfx1032": "rx6600 rx6600xt rx6650xt w6600",
    "gfx1034": "rx6500xt",
    "gfx1035": "680m",
    "gfx1100": "rx7900 rx7900gre rx7900xt rx7900xtx w7800 w7900",
    "gfx1101": "rx7700xt rx7800xt w7700 v710",
    "gfx1102": "rx7600 rx7600xt rx7700s",
    "gfx1103": "780m",
    "gfx1150": "890m strixpoint",
    "gfx1151": "8060s strixhalo",
    "gfx1152": "860m",
    "gfx1153": "820m",
    "gfx1200": "rx9060 rx9060xt",
    "gfx1201": "rx9070 rx9070xt",
    "gfx1250": "mi450 mi455x",
}

PRODUCTS = {name: processor for processor, names in _NAMES.items() for name in names.split()}
