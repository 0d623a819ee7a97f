test.Value: &value
  properties:
<<- range .>>
    <<.Kind>>Value: {type: <<.Type>>}
<<- end>>
test.Copy: *value
test.Size: {type: enum, values: [SMALL, LARGE]}
test.Address: {type: struct, properties: {city: string!, zip: string}}
