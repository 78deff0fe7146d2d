declare module 'fs-native-extensions' {
  const extensions: { swapSync(from: string, to: string): void };
  export default extensions;
}
