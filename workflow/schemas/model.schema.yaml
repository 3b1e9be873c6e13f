$schema: https://json-schema.org/draft/2020-12/schema
description: >-
  One model. config/README.md explains every key. The library's own kinds and their settings are
  added from nonsmooth.models.settings.
type: object
additionalProperties: false
required: [kind]
properties:
  kind: {enum: [estimator]}
  title: {type: string, maxLength: 200}
  seeds: {type: integer, minimum: 1, maximum: 1000}
  import: {type: string, pattern: "^\\w+(\\.\\w+)+$"}
  params: {type: object, propertyNames: {type: string}}
  standardize: {type: boolean}
  weighted: {type: boolean}
  tune:
    type: object
    minProperties: 1
    propertyNames: {type: string}
    additionalProperties: {type: array, minItems: 1}
if: {required: [kind], properties: {kind: {const: estimator}}}
then:
  required: [import]
  propertyNames: {enum: [kind, title, import, params, standardize, seeds, weighted, tune]}
else:
  propertyNames: {enum: [title, seeds, weighted, tune]}
