package: <<.Kind>>_package.yaml
scenarios:
  - name: "type: <<.Kind>>"
    steps:
      - setContent: {test.Value: &before [{id: a, <<.Kind>>Value: <<.First>>}, {id: b, <<.Kind>>Value: <<.First>>}, {id: c, <<.Kind>>Value: null}]}
      - check: {test.Value: *before}
      - transaction:
          - {operation: UPSERT, target: test.Value, data: &after [{id: a, <<.Kind>>Value: <<.First>>}, {id: b, <<.Kind>>Value: <<.Second>>}, {id: c, <<.Kind>>Value: null}]}
        expectCounts: [{updated: 1, unchanged: 2}]
      - check: {test.Value: *after}
