import { bookshop } from "../apps"

export default bookshop({ env: "staging", host: "staging.books.example.com", replicas: 1, logLevel: "debug" })
