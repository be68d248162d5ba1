# set: classes=ten | top.f5=-1 | clases=3
extends: minigooglenet
