apiVersion: v2
name: iplock
description: Stops password guessing, API abuse and scanners
type: application
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.25.0-0"
