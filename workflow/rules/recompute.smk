# The workflow of `boundlab verify`, which writes a plan of its own and publishes nothing.


include: "common.smk"
include: "measure.smk"
include: "conclude.smk"
