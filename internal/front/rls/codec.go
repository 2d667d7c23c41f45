package rls

import (
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// garbled is the domain of a call that could not be read. No readable call has it, since it is not UTF-8.
const garbled = "\xff"

// lenientCodec hands such a call to the service, to be refused. Envoy copies a header's bytes into it, and
// Protobuf rejects those that are not UTF-8: as an error, one such byte would let any request through.
type lenientCodec struct{ encoding.CodecV2 }

func newCodec() lenientCodec { return lenientCodec{encoding.GetCodecV2(proto.Name)} }

func (c lenientCodec) Unmarshal(data mem.BufferSlice, into any) error {
	err := c.CodecV2.Unmarshal(data, into)
	if call, isCall := into.(*rlsv3.RateLimitRequest); isCall && err != nil {
		call.Reset()
		call.Domain = garbled
		return nil
	}
	return err
}
