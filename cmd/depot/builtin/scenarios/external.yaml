package: all_types.yaml
scenarios:
  - name: <<printf "%q" .Name>>
    steps:
      - setContent: {test.Value: &rows [{id: a<<range .Samples>>, <<.Kind>>Value: <<.First>><<end>>}]}
      - transaction: [{operation: EXPORT, source: test.Value, locationUri: <<printf "%q" .URI>>, format: <<.Format>>}]
      - transaction: [{operation: UPSERT, target: test.Copy, locationUri: <<printf "%q" .URI>>, format: <<.Format>>}]
      - check: {test.Copy: *rows}
