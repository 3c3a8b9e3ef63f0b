name: coinledger
description: "The app's side of coinledger: finish store purchases safely, and spend coins once."
version: 0.3.0
publish_to: none

environment:
  sdk: ^3.7.0
