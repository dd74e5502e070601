import { bookshop } from "../apps"

export default bookshop({ env: "prod", host: "books.example.com", replicas: 3, logLevel: "info" })
