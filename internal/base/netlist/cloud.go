package netlist

// ServiceSuffix follows a list's path or URL, and picks one service out of a cloud's ranges.
const ServiceSuffix = "#service="

// serviceNote starts the note of a range whose list names its service.
const serviceNote = "service: "

// rentedServices have the addresses of a cloud's customers.
var rentedServices = []string{"AMAZON", "EC2", "Google Cloud"}

// WholeCloudError means that a list of trusted proxies has addresses that anyone can rent.
type WholeCloudError struct {
	// Source is as the policy has it, and so may hold a secret.
	Source string
}

func (*WholeCloudError) Error() string {
	return "it has addresses that anyone can rent, who could then claim to be any client: choose your proxy's service, as with " + ServiceSuffix + "CLOUDFRONT after its name"
}
