"""Stand-ins for model providers and proxies. They listen on loopback and connect to nothing."""
