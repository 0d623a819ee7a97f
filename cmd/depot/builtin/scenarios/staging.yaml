package: all_types.yaml
scenarios:
  - name: "<<.Name>>"
    files: {"s3://in/rows.json": <<.URI>>}
    steps:
      - transaction: [{operation: UPSERT, target: test.Value, locationUri: "s3://in/rows.json", format: JSON}]
        expectCounts: [{inserted: <<.Rows>>}]
      - check:
          test.Value:
            - {id: "0"<<range .Samples>>, <<.Kind>>Value: <<.First>><<end>>}
<<- range $id := .Rows>><<if $id>>
            - {id: "<<$id>>"}
<<- end>><<end>>
