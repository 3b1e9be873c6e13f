$schema: https://json-schema.org/draft/2020-12/schema
description: Where the data sets of the UCR archive come from.
type: object
additionalProperties: false
properties:
  order:
    description: >-
      The sources to try, in turn. The default is [folder, archive, package]. The environment
      variable UCR_SOURCES, a list with commas, overrides it.
    type: array
    minItems: 1
    uniqueItems: true
    items:
      enum: [folder, archive, package]
  folder:
    description: >-
      A folder that holds NAME/NAME_TRAIN.tsv and NAME/NAME_TEST.tsv, or .ts. The environment
      variable UCR_DIR overrides it.
    type: [string, "null"]
  cache:
    description: The folder that keeps downloads. The default is data/cache.
    type: string
    minLength: 1
  urls:
    description: >-
      Addresses of zip files that replace the archive's own hosts. {name} stands for the data set.
    type: array
    minItems: 1
    items: {type: string}
  timeout:
    description: Seconds to wait for a host that is silent or barely sends. The default is 10.
    type: number
    exclusiveMinimum: 0
    maximum: 3600
