- id: wrig-check
  name: wrig check
  entry: wrig check
  language: python
  files: \.(wrig|pcfg|gr)$
- id: wrig-fmt
  name: wrig fmt
  entry: wrig fmt
  language: python
  files: \.wrig$
