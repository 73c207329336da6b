// Sends the model requests in ROUTES, whose `from` and `to` are URL prefixes, to the gateway.
// Returns an object whose `headers` are added to them.
function intercept() {
  // An agent loads its plugins again for each session or folder.
  const installed = Symbol.for(`wakeline ${ROUTES[0]?.to}`);
  if (globalThis[installed]) return globalThis[installed];
  const state = (globalThis[installed] = { headers: {} });

  const normal = (url) => (URL.canParse(url) ? new URL(url).href.replace(/^ws/, "http") : undefined);
  const routes = ROUTES.map((route) => ({ ...route, from: normal(route.from) })).filter(({ from }) => from);
  const relayed = (url, headers) => {
    const href = normal(url);
    const route = routes.find(({ from }) => href?.startsWith(from));
    if (!route) return undefined;
    // The gateway chooses between OpenAI's two hosts by this header, and must choose as the agent did.
    if (route.chatgpt === !new Headers(headers).has("chatgpt-account-id")) return undefined;
    return route.to + href.slice(route.from.length);
  };
  const withHeaders = (headers) => ({ ...Object.fromEntries(new Headers(headers)), ...state.headers });

  globalThis.fetch = new Proxy(globalThis.fetch, {
    apply(fetch, self, args) {
      const [input, init] = args;
      const request = input instanceof Request ? input : undefined;
      const isPost = (init?.method ?? request?.method)?.toUpperCase() === "POST";
      const headers = init?.headers ?? request?.headers;
      const url = isPost && relayed(request?.url ?? input, headers);
      if (!url) return Reflect.apply(fetch, self, args);
      return fetch(request ? new Request(url, request) : url, { ...init, headers: withHeaders(headers) });
    },
  });

  // Responses over WebSocket. A socket with no headers has no credential, and is not a model's.
  globalThis.WebSocket &&= new Proxy(globalThis.WebSocket, {
    construct(WebSocket, args, target) {
      const [address, options] = args;
      const url = options?.headers && relayed(address, options.headers);
      if (!url) return Reflect.construct(WebSocket, args, target);
      return new WebSocket(url.replace(/^http/, "ws"), { ...options, headers: withHeaders(options.headers) });
    },
  });
  return state;
}
