module github.com/iplock/iplock/examples

go 1.26.0

require (
	github.com/iplock/iplock v0.0.0
	golang.org/x/crypto v0.62.0
)

require (
	github.com/bmatcuk/doublestar/v4 v4.10.7 // indirect
	github.com/gaissmai/bart v0.30.0 // indirect
	go4.org/netipx v0.0.0-20260823151212-3075585bcbeb // indirect
	golang.org/x/text v0.45.0 // indirect
)

replace github.com/iplock/iplock => ../
