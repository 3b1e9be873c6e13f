$schema: https://json-schema.org/draft/2020-12/schema
description: >-
  The merged config. config/README.md explains every key. A scenario's split is added from
  nonsmooth.experiment.splits.
type: object
additionalProperties: false
required: [datasets, models, default_models, scenarios]
properties:
  seed: &seed {type: integer, minimum: 0, maximum: 2000000000}
  sources: {$ref: sources.schema.yaml}
  datasets:
    type: object
    propertyNames: &name {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$(?!\\n)"}
    additionalProperties: {$ref: dataset.schema.yaml}
  models:
    type: object
    maxProperties: 500
    propertyNames: *name
    additionalProperties: {$ref: model.schema.yaml}
  default_models: &names {type: array, minItems: 1, uniqueItems: true, items: *name}
  own_data_models: {<<: *names, minItems: 0}
  regression_models: *names
  columns: {<<: *names, items: {type: string}}
  latex_notes: {type: boolean}
  scenarios:
    type: object
    minProperties: 1
    maxProperties: 2000
    propertyNames: *name
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        dataset: *name
        title: {type: string, maxLength: 500}
        models: *names
        compare_with: *name
        seed: *seed
        sweep:
          type: object
          propertyNames: {type: string}
          additionalProperties: {type: array, minItems: 1, uniqueItems: true}
        reference: *name
        score: {type: string}
        latex_notes: {type: boolean}
        target: {enum: [extensions]}
        sort_test_labels: {type: boolean}
  only: *names
  extensions:
    type: object
    additionalProperties: false
    required: [models]
    properties:
      models: *names
  reconstruction:
    type: object
    additionalProperties: false
    properties:
      dataset: *name
      runs: {type: integer, minimum: 40, maximum: 1000}
      tables: {<<: *names, items: {type: integer, minimum: 1, maximum: 12}}
  study:
    type: object
    additionalProperties: false
    required:
      [datasets, models, values, sizes, minority_shares, label_noise, resamples, subject, controls]
    properties:
      datasets: {<<: *names, maxItems: 1000}
      development: {<<: *names, minItems: 0}
      models: {<<: *names, minItems: 2}
      subject: *name
      controls: *names
      values: &values
        <<: *names
        items: {type: [integer, string], minimum: 1, pattern: ^all$}
      sizes: {<<: *names, items: {type: integer, minimum: 2}}
      minority_shares: {<<: *names, items: {type: number, exclusiveMinimum: 0, maximum: 0.5}}
      label_noise: {<<: *names, items: {type: number, minimum: 0, maximum: 0.5}}
      resamples: {type: integer, minimum: 1, maximum: 10000}
      rare_groups:
        type: [object, "null"]
        additionalProperties: false
        required: [datasets, models, subject, controls, values, common, rare, resamples]
        properties:
          datasets: {<<: *names, maxItems: 1000}
          related: {type: array, items: *names}
          models: {<<: *names, minItems: 2}
          subject: *name
          controls: *names
          values: *values
          common: {type: integer, minimum: 1}
          rare: {type: integer, minimum: 1}
          resamples: {type: integer, minimum: 1, maximum: 10000}
      measurements:
        type: [object, "null"]
        additionalProperties: false
        required:
          [synthetic, datasets, simulators, inputs, noise, models, subject, controls, sizes, resamples]
        properties:
          synthetic: {<<: *names, minItems: 0}
          datasets: {<<: *names, minItems: 0, maxItems: 1000}
          simulators: {<<: *names, minItems: 0}
          inputs: {type: integer, minimum: 1, maximum: 1000}
          noise: *names
          models: {<<: *names, minItems: 2}
          subject: *name
          controls: *names
          sizes: {<<: *names, items: {type: integer, minimum: 2, maximum: 100000}}
          resamples: {type: integer, minimum: 1, maximum: 10000}
