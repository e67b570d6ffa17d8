"""The gRPC schemas, and the modules that `make generate` generates from them."""
