package: all_types.yaml
scenarios:
  - name: "staging: none, from a table"
    steps:
      - setContent: {test.Value: &rows [{id: a<<range .Samples>>, <<.Kind>>Value: <<.First>><<end>>}]}
      - transaction: [{operation: UPSERT, target: test.Copy, source: test.Value}]
      - check: {test.Copy: *rows}
