export interface SocketEvents {
  opened(): void;
  received(frame: Uint8Array): void;
  closed(code: number, reason: string): void;
}

export interface ClientSocket {
  send(frame: Uint8Array): void;
  /** Cuts the connection without waiting for the other side. */
  close(): void;
}

/** Opens a WebSocket. It is passed in, so that a simulation can supply its own network. */
export type Dial = (url: string, protocols: string[], events: SocketEvents) => ClientSocket;

/** Uses `ws` in Node, which has no WebSocket of its own before version 22, and the browser's elsewhere. */
export async function systemDial(): Promise<Dial> {
  const ws = globalThis.process?.versions?.node ? await import('ws') : undefined;
  return (url, protocols, events) => {
    const nodeSocket = ws && new ws.WebSocket(url, protocols, { maxPayload: 0, perMessageDeflate: false });
    // ws implements the part of the browser's interface that is used here.
    const socket = (nodeSocket as WebSocket | undefined) ?? new WebSocket(url, protocols);
    let failure = '';
    socket.binaryType = 'arraybuffer';
    socket.onopen = () => events.opened();
    socket.onmessage = ({ data }) => events.received(new Uint8Array(data));
    socket.onerror = (event) => {
      failure = 'message' in event ? String(event.message) : '';
    };
    socket.onclose = ({ code, reason }) => events.closed(code, reason || failure);
    return {
      // No frame is ever backed by shared memory.
      send: (frame) => socket.send(frame as Uint8Array<ArrayBuffer>),
      close: () => (nodeSocket ? nodeSocket.terminate() : socket.close()),
    };
  };
}
