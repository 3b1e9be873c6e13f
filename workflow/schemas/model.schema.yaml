$schema: https://json-schema.org/draft/2020-12/schema
description: One model. config/README.md explains every key.
type: object
additionalProperties: false
required: [kind]
properties:
  kind: {enum: [uniform, manhattan, mse, regularized_uniform, least_squares, estimator]}
  title: {type: string, maxLength: 200}
  tie_break: {enum: [basic, min_norm, solver]}
  activation: {enum: [identity, leaky_relu, relu, sigmoid, tanh, softplus]}
  hidden_units: {type: integer, minimum: 0, maximum: 1000}
  n_starts: {type: integer, minimum: 1, maximum: 10000}
  seeds: {type: integer, minimum: 1, maximum: 1000}
  tolerance: {type: number, exclusiveMinimum: 0, maximum: 0.1}
  rcond: {type: number, minimum: 0, exclusiveMaximum: 1}
  max_iter: {type: integer, minimum: 1}
  import: {type: string, pattern: "^\\w+(\\.\\w+)+$"}
  params: {type: object, propertyNames: {type: string}}
  standardize: {type: boolean}
allOf:
  - if: {required: [kind], properties: {kind: {enum: [uniform, manhattan]}}}
    then:
      propertyNames:
        enum:
          [kind, title, tie_break, activation, hidden_units, n_starts, seeds, tolerance, rcond, max_iter]
  - if: {required: [kind], properties: {kind: {const: mse}}}
    then:
      propertyNames: {enum: [kind, title, activation, hidden_units, seeds, max_iter]}
  - if: {required: [kind], properties: {kind: {enum: [regularized_uniform, least_squares]}}}
    then:
      propertyNames: {enum: [kind, title, rcond]}
  - if: {required: [kind], properties: {kind: {const: estimator}}}
    then:
      required: [import]
      propertyNames: {enum: [kind, title, import, params, standardize, seeds]}
