// Addresses are relative, so each carries the token that leads the page's own.

const PRECONDITION_FAILED = 412;

async function request(path, query, options) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("the server does not answer; start microcalc review again and open its new link");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const cause = typeof detail === "string" ? detail : `the server answered ${response.status}`;
  throw Object.assign(new Error(cause), { answered: true, stale: response.status === PRECONDITION_FAILED });
}

export const get = async (path, query) => (await request(path, query)).json();

export const getTile = async (query) => new Float32Array(await (await request("tile", query)).arrayBuffer());

export async function post(path, query, body = {}) {
  const response = await request(path, query, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
  return response.json();
}
